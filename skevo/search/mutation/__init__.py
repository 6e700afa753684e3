"""The moves that make children: guided by the fit, or blind."""
