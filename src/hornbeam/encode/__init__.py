"""From the IR to claims and Horn problems. This is trusted, and approximates only by allowing more."""
