"""Settings from environment variables, with one line on what is wrong with a bad one."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from countersign.errors import CannotStart


def _words(text: Any) -> Any:
    return text.replace(",", " ").split() if isinstance(text, str) else text


AS_WORDS = BeforeValidator(_words)
Flag = Annotated[bool, Field(description="true or false")]
Seconds = Annotated[
    float, Field(gt=0, le=86_400, description="a number of seconds above 0, up to a day")
]


class Variables(BaseSettings):
    """Each field's description says what it must be. One with `repr=False` is never quoted."""

    model_config = SettingsConfigDict(
        enable_decoding=False, env_ignore_empty=True, frozen=True, str_strip_whitespace=True
    )

    @classmethod
    def read(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            problem = error.errors()[0]
        field = cls.model_fields[name := str(problem["loc"][0])]
        is_quoted = field.repr and problem["type"] != "missing"
        given = f", not {problem['input']!r}" if is_quoted else ""
        variable = cls.model_config["env_prefix"] + name.upper()
        raise CannotStart(f"{variable} must be {field.description}{given}.")
