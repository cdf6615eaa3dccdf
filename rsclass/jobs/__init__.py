"""What users run. Each job is a command and a Python function."""
