from grafana.source import DIRECTORY, generate

for name, text in generate().items():
    (DIRECTORY / name).write_text(text, encoding="utf-8")
