"""A local web page over the store. `app.create_app` lists the routes; `pages/` gathers what each shows."""

from testgen.dashboard.server import Dashboard

__all__ = ["Dashboard"]
