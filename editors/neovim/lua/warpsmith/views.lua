-- Other views of the current source: its expanded code, the picture of a kernel, and a diagnostic's page.
local annotations = require('warpsmith.annotations')
local buffers = require('warpsmith.buffers')
local compiled = require('warpsmith.compiled')
local server = require('warpsmith.server')

local M = {}

local marks = vim.api.nvim_create_namespace('warpsmith.preview')

--- Marks the lines of `view` that came from the cursor's line, and scrolls to the first.
---@param view integer
---@param source_lines integer[]
local function follow_cursor(view, source_lines)
  vim.api.nvim_buf_clear_namespace(view, marks, 0, -1)
  local cursor, first = vim.fn.line('.') - 1, nil
  for line = 1, math.min(#source_lines, vim.api.nvim_buf_line_count(view)) do
    if source_lines[line] == cursor then
      first = first or line
      vim.api.nvim_buf_set_extmark(view, marks, line - 1, 0, { line_hl_group = 'CursorLine' })
    end
  end
  for _, window in ipairs(first and vim.fn.win_findbuf(view) or {}) do
    vim.api.nvim_win_set_cursor(window, { first, 0 })
  end
end

--- Shows the expanded, scheduled code beside the source, and keeps it up to date.
function M.preview()
  local client = server.for_source()
  local source = vim.api.nvim_get_current_buf()
  local name = 'warpsmith://' .. vim.api.nvim_buf_get_name(source) .. ' (expanded)'
  if vim.fn.bufexists(name) == 1 then
    vim.api.nvim_buf_delete(vim.fn.bufadd(name), {})
  end
  local view = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(view, name)
  vim.bo[view].bufhidden = 'wipe'
  vim.api.nvim_open_win(view, false, { split = 'right' })
  vim.bo[view].filetype = 'nvsass'

  local source_lines = {} ---@type integer[]
  local params = { textDocument = { uri = vim.uri_from_bufnr(source) } }
  local function refresh()
    server.request(client, 'warpsmith/preview', params, function(result)
      source_lines = result.lines
      buffers.fill_view(view, buffers.lines_of(result.text))
    end, function(message)
      source_lines = {}
      buffers.fill_view(view, buffers.lines_of('// ' .. message:gsub('\n', '\n// ')))
    end)
  end
  refresh()

  local group = vim.api.nvim_create_augroup('warpsmith.preview.' .. view, {})
  vim.api.nvim_create_autocmd('User', {
    group = group,
    pattern = 'WarpsmithStatus',
    callback = function(event)
      if event.data.buf == source then
        refresh()
      end
    end,
  })
  vim.api.nvim_create_autocmd('CursorMoved', {
    group = group,
    buffer = source,
    callback = function()
      follow_cursor(view, source_lines)
    end,
  })
  vim.api.nvim_create_autocmd('BufWipeout', {
    group = group,
    buffer = view,
    callback = function()
      vim.api.nvim_del_augroup_by_id(group)
    end,
  })
end

--- Opens the picture of the kernel under the cursor in the browser, or saves it to `path`.
---@param path string?
function M.picture(path)
  local params = { textDocument = { uri = vim.uri_from_bufnr(0) }, line = vim.fn.line('.') - 1 }
  if path and not path:match('%.html?$') then
    error('the picture is a web page, so its name must end in .html', 0)
  end
  ---@param client vim.lsp.Client
  local function draw(client)
    server.request(client, 'warpsmith/picture', params, function(result)
      local file = path or vim.fn.tempname() .. '.html'
      vim.fn.writefile(buffers.lines_of(result.html), file)
      vim.notify('Wrote ' .. file)
      if not path then
        vim.ui.open(file)
      end
    end)
  end
  local buf = vim.api.nvim_get_current_buf()
  local source = vim.bo.filetype ~= 'nvsass' and compiled.source_of(buf)
  if not source then
    return draw(server.for_source())
  end
  compiled.ensure_compiled(source, function(client)
    annotations.send_text(client, buf)
    draw(client)
  end)
end

--- Opens the manual's page on the diagnostic of the cursor's line.
function M.explain()
  for _, diagnostic in ipairs(vim.diagnostic.get(0, { lnum = vim.fn.line('.') - 1 })) do
    local page = vim.tbl_get(diagnostic, 'user_data', 'lsp', 'codeDescription', 'href')
    if diagnostic.source == 'warpsmith' and page then
      return vim.cmd.sview(vim.fn.fnameescape(vim.uri_to_fname(page)))
    end
  end
  error('this line has no diagnostic with a page in the manual', 0)
end

return M
