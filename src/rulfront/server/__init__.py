"""The web application: a thin layer over the library, which never imports it. None of it is public Python."""
