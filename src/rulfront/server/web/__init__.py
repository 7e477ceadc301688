"""The pages: addresses, access, forms and views."""
