"""Every option, once. The command line, the TOML config and Python all read these classes."""
