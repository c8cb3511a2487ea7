tilewright_module(explore LIGHT USES core mapper schedule)
