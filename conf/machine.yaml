device: auto           # auto, cpu or cuda
cache: null            # the folder for analysed recordings; null is the user's cache
