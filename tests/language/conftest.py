"""A library written in Chinese, so that any English on its pages is Countersign's."""

import pytest

from skills.catalog.definitions.texts import reworded
from tests.support import library
from tests.support.snapshots import WiredSnapshot

TITLES = {"order_id": "订单", "amount": "金额", "reason": "原因", "card": "卡号", "region": "区域"}
TITLES |= {"text": "正文", "id": "编号", "state": "状态", "count": "数量"}


def in_chinese(definition):
    if definition["kind"] not in ("skill", "agent"):
        return definition
    definition = reworded(definition, lambda text: "中文说明")
    for part in ("parameters", "returns"):
        for name, field in (definition.get(part) or {}).get("properties", {}).items():
            field["title"] = TITLES[name]
    words = {"instructions": "帮助退款组。", "usage_notes": "已退款。"}
    return definition | {"title": "中文标题"} | {k: v for k, v in words.items() if k in definition}


def define_in_chinese(*definitions):
    return library.define(*map(in_chinese, definitions))


@pytest.fixture
def define():
    return define_in_chinese


@pytest.fixture(scope="session")
def saved_in_chinese(saved_people):
    return WiredSnapshot(lambda *servers: define_in_chinese(*library.standard(*servers)))


@pytest.fixture
def cast(people, saved_in_chinese, backend, model):
    saved_in_chinese.restore(backend, model)
    return people


@pytest.fixture
def chinese(cast):
    """The cast, with browsers that prefer Chinese."""
    for name in ("admin", "author", "auditor", "reviewer", "requester"):
        getattr(cast, name).console.defaults["HTTP_ACCEPT_LANGUAGE"] = "zh-CN,zh;q=0.9"
    return cast
