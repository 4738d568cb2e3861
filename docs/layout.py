"""Lay the site out as the repository is, so that the same links work in both."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
PAGES = ("*.md", "LICENSE", "docs/*.md", "docs/images/*", "models/*.*", "notebooks/*.ipynb")


def on_files(files, config):
    for file in [one for one in files if one.src_dir == config.docs_dir]:
        files.remove(file)
    for path in (found for pattern in PAGES for found in sorted(ROOT.glob(pattern))):
        name = path.relative_to(ROOT).as_posix()
        files.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))
    return files
