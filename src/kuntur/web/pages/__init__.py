"""Each page is a function from a visit to what its template shows. They run in threads, and may block."""
