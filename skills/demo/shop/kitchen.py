"""The shop's made-up kitchen, which delivers dinner."""

from decimal import Decimal
from http import HTTPStatus

from pydantic import BaseModel

from skills.demo.refusals import Refusal
from skills.demo.shop.records import Dinner, Records, Yuan


class Dish(BaseModel):
    dish: str
    price: Yuan  # with delivery
    minutes: int
    rating: float
    about: str


MENU = {
    dish: Dish(dish=dish, price=Decimal(price), minutes=minutes, rating=rating, about=about)
    for dish, price, minutes, rating, about in [
        ("烤鸭半只", "88", 40, 4.9, "Half a roast duck, with pancakes"),
        ("砂锅粥", "36", 45, 4.9, "Rice porridge from a clay pot"),
        ("番茄牛腩饭", "38", 25, 4.8, "Beef and tomato on rice"),
        ("鲜虾云吞面", "32", 20, 4.7, "Prawn wontons in noodle soup"),
        ("麻婆豆腐饭", "26", 28, 4.6, "Spicy tofu on rice"),
        ("照烧鸡排饭", "42", 22, 4.4, "Glazed chicken on rice"),
        ("三文鱼沙拉", "58", 15, 4.3, "Salmon salad"),
    ]
}


def search(max_price: Decimal | None, max_minutes: int | None) -> list[dict[str, object]]:
    """The best rated first."""
    return [
        dish.model_dump(include={"dish", "price", "minutes"})
        for dish in sorted(MENU.values(), key=lambda dish: -dish.rating)
        if max_price is None or dish.price <= max_price
        if max_minutes is None or dish.minutes <= max_minutes
    ]


def find_dish(name: str) -> Dish:
    if name not in MENU:
        raise Refusal(HTTPStatus.NOT_FOUND, "dish_not_found", f"There is no dish {name}.")
    return MENU[name]


def order(records: Records, name: str, price: Decimal, address: str) -> Dinner:
    dish = find_dish(name)
    if price != dish.price:
        raise Refusal(HTTPStatus.CONFLICT, "wrong_price", f"{name} costs ¥{dish.price:.2f}.")
    id = f"T-{len(records.dinners) + 1}"
    records.dinners.append(
        Dinner(id=id, dish=name, price=price, minutes=dish.minutes, address=address)
    )
    return records.dinners[-1]
