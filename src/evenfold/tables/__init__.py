"""How are this input's columns read? Reading only: `output` writes."""
