"""Django's settings. What differs between instances comes from the environment."""

from config.settings.api import *
from config.settings.console import *
from config.settings.core import *
from config.settings.language import *
from config.settings.logs import *
from config.settings.oauth import *
from config.settings.security import *
from config.settings.signing_in import *
