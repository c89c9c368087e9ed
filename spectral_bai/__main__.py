"""`python -m spectral_bai`."""

from spectral_bai.cli import main

if __name__ == "__main__":
    main()
