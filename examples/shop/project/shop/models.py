from decimal import Decimal

from django.db import models


class Coupon(models.Model):
    code = models.CharField(max_length=20, unique=True)
    percent = models.PositiveSmallIntegerField()


class Order(models.Model):
    coupon = models.CharField(max_length=20, blank=True)

    def total(self):
        return sum((line.price * line.quantity for line in self.lines.all()), Decimal("0.00"))


class Line(models.Model):
    order = models.ForeignKey(Order, models.CASCADE, related_name="lines")
    price = models.DecimalField(max_digits=8, decimal_places=2)
    quantity = models.PositiveIntegerField(default=1)
