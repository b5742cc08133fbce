"""Source languages. Each turns files into IR, and terms back into its own words."""
