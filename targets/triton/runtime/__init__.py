"""Code that is copied into printed modules, each definition only if the module needs it.

tilec reads these files as text, and imports only `rules`, which needs neither torch nor Triton.
 Every top-level name starts with an
underscore, so that none collides with a kernel's.
"""
