vim.filetype.add({
  extension = {
    hyp = "mbtgen",
    -- RPM's files end in `.spec` too, and have a `Name:` line.
    spec = function(_, buffer)
      local lines = vim.api.nvim_buf_get_lines(buffer, 0, 200, false)
      return ("\n" .. table.concat(lines, "\n")):find("\nName:") and "spec" or "mbtgen"
    end,
  },
})
