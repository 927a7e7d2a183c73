return {
  cmd = { "mbtgen", "lsp" },
  filetypes = { "mbtgen" },
  root_markers = { ".git" },
}
