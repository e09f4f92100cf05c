cache: null            # the folder; null is the user's cache
