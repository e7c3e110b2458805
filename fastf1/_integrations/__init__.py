"""Other libraries' ways in: scorers, boosting metrics and plots. Each imports its library when used."""
