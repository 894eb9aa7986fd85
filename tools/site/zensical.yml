# build.py adds `nav`, from the README's table of topics.
site_name: optidyno
docs_dir: pages
site_dir: site
use_directory_urls: false
extra_css: [site.css]

theme:
  font: false # the default comes from Google
  favicon: favicon.svg
  icon:
    logo: lucide/gauge
  features: [content.code.copy, navigation.footer, navigation.top, search.highlight, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: lucide/sun, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: lucide/moon, name: Switch to light mode }

# Only what GitHub has too, so that a page reads the same in both.
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }
