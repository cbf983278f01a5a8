"""A module a page: its route, and what its template is given."""
