"""Code that is copied into printed modules, each definition only if the module needs it.

tilec reads these files as text and never imports them. Every top-level name starts with an
underscore, so that none collides with a kernel's.
"""
