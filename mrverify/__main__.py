import os
import sys

if __name__ == "__main__":
    # `python -m` puts the working folder on the path, where a file of the change could stand in for a library.
    if sys.path[0] in ("", os.getcwd()):
        del sys.path[0]
    from mrverify.cli import main

    sys.exit(main())
