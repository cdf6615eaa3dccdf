"""Small tools that know nothing of scenes or maps."""
