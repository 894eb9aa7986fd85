"""`de.fit`: curve fitting by Levenberg–Marquardt from many starts. See docs/de-fit.md."""
