from explorer.pages.server import open_page

open_page("lower_bound").servable()
