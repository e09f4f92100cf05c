device: auto           # auto, cpu, cuda, or one GPU such as cuda:1
cache: null            # the folder for analysed recordings; null is the user's cache
plugins: []            # .py files or modules that register parts of your own
