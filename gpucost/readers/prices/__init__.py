"""Price sheets and catalogues."""
