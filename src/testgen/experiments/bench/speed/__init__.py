"""Time whole commands side by side: `vet` against plain pytest, and `mutate` against mutmut."""
