"""Global stages, which look for a better basin."""
