from decimal import Decimal

from django.test import TestCase
from shop.models import Order


class OrderTests(TestCase):
    def test_total(self):
        order = Order.objects.create()
        order.lines.create(price=Decimal("4.50"), quantity=2)
        self.assertEqual(order.total(), Decimal("9.00"))
