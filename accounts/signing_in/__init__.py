"""Who is let into the console: passwords, the identity provider, second factors and throttling.

django-allauth supplies the staged sign-in, the codes, the counters and the OIDC exchange. None of
its routes is exposed: `accounts.pages` are the only way in, and they all end in `sessions.admit`.
"""
