"""Reading the web from this machine, for site lists and the `local` provider."""
