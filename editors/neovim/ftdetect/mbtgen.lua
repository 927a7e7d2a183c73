-- RPM's files end in `.spec` too, and have a `Name:` line.
local function spec(_, buffer)
  local lines = vim.api.nvim_buf_get_lines(buffer, 0, 200, false)
  return ("\n" .. table.concat(lines, "\n")):find("\nName:") and "spec" or "mbtgen"
end

vim.filetype.add({
  extension = { hyp = "mbtgen", spec = spec },
  -- An extension matches only in its own letter case.
  pattern = { [".*%.[hH][yY][pP]"] = "mbtgen", [".*%.[sS][pP][eE][cC]"] = spec },
})
