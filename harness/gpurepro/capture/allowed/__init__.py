"""All that may leave the customer's cluster: these fields, each with a value of its own form. None takes free text."""
