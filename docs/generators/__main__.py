from docs.generators import current, pages

for page in pages():
    page.write_text(current(page), encoding="utf-8", newline="\n")
