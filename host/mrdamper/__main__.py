"""`python -m mrdamper`, for systems where pip's scripts are not on the path."""

from mrdamper.cli.main import main

if __name__ == "__main__":
    main()
