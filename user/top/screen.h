/* The terminal, through ncurses. There is one, and it is restored however the process ends. */
#pragma once

#include "top/page.h"

bool screen_open(GError **error);
void screen_close(void);

/* Opens a page of the screen's size. screen_show() draws and closes it. */
void screen_start_page(struct page *page);
void screen_show(struct page *page);

/* Does not wait: PRESS_NOTHING if no key is pending. */
gunichar screen_take_key(void);

/* Whether the terminal has hung up. */
bool screen_is_gone(void);
