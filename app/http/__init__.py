"""What every route shares: the gate, errors, forms and pages."""
