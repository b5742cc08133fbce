"""Who is asked what, in which order; the verdicts; and the proofs file."""
