from explorer.pages.server import open_page

open_page("rates").servable()
