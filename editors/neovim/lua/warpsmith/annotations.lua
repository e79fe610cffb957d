-- Lenses and hints in buffers of CUDA C++ and PTX. The client is not attached to those, since Neovim would then
-- hand it their formatting, completion and hover. So this module sends their text, and draws the answers.
local server = require('warpsmith.server')

local M = {}

local marks = vim.api.nvim_create_namespace('warpsmith.annotations')

---@type table<integer, {client: vim.lsp.Client, tick: integer}> By buffer
local sent = {}

---@param client vim.lsp.Client
---@param buf integer
local function watch(client, buf)
  local document = { textDocument = { uri = vim.uri_from_bufnr(buf) } }
  local group = vim.api.nvim_create_augroup('warpsmith.source.' .. buf, {})
  vim.api.nvim_create_autocmd('BufWritePost', {
    group = group,
    buffer = buf,
    callback = function()
      M.send_text(client, buf)
      client:notify('textDocument/didSave', document)
    end,
  })
  vim.api.nvim_create_autocmd('BufUnload', {
    group = group,
    buffer = buf,
    callback = function()
      -- `:edit` unloads the buffer, and loads it again at once.
      vim.schedule(function()
        if sent[buf] and not vim.api.nvim_buf_is_loaded(buf) then
          sent[buf] = nil
          client:notify('textDocument/didClose', document)
        end
      end)
    end,
  })
end

--- Tells the server what the buffer holds, so that its answers follow unsaved edits.
---@param client vim.lsp.Client
---@param buf integer
function M.send_text(client, buf)
  local last, tick = sent[buf], vim.api.nvim_buf_get_changedtick(buf)
  local is_open = last ~= nil and last.client == client
  if is_open and last.tick == tick then
    return
  end
  sent[buf] = { client = client, tick = tick }
  local text = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), '\n') .. '\n'
  local document = { uri = vim.uri_from_bufnr(buf), version = tick }
  if is_open then
    client:notify('textDocument/didChange', { textDocument = document, contentChanges = { { text = text } } })
  else
    document.languageId, document.text = 'cuda', text
    client:notify('textDocument/didOpen', { textDocument = document })
    watch(client, buf)
  end
end

---@param buf integer
---@param lenses lsp.CodeLens[]
local function draw_lenses(buf, lenses)
  local rows = {} ---@type table<integer, table[]>
  for _, lens in ipairs(lenses) do
    local start = lens.range.start
    rows[start.line] = rows[start.line] or {}
    table.insert(rows[start.line], { { (' '):rep(start.character) .. lens.command.title, 'LspCodeLens' } })
  end
  for row, lines in pairs(rows) do
    local mark = { virt_lines = lines, virt_lines_above = true, strict = false }
    vim.api.nvim_buf_set_extmark(buf, marks, row, 0, mark)
  end
  -- Lines above the first one stay out of sight unless the window scrolls to them.
  for _, window in ipairs(rows[0] and vim.fn.win_findbuf(buf) or {}) do
    if vim.fn.line('w0', window) == 1 then
      vim.fn.win_execute(window, ('call winrestview({"topfill": %d})'):format(#rows[0]))
    end
  end
end

---@param buf integer
---@param hints lsp.InlayHint[]
local function draw_hints(buf, hints)
  for _, hint in ipairs(hints) do
    local label = hint.label
    local text = type(label) == 'string' and label or ''
    for _, part in ipairs(type(label) == 'table' and label or {}) do
      text = text .. part.value
    end
    local mark = { virt_text = { { ' ' }, { text, 'LspInlayHint' } }, virt_text_pos = 'inline', strict = false }
    vim.api.nvim_buf_set_extmark(buf, marks, hint.position.line, hint.position.character, mark)
  end
end

--- Asks for the buffer's lenses and hints again. Their marks then move with the text.
---@param client vim.lsp.Client
---@param buf integer
function M.redraw(client, buf)
  M.send_text(client, buf)
  local tick = vim.api.nvim_buf_get_changedtick(buf)
  local params = { textDocument = { uri = vim.uri_from_bufnr(buf) } }
  server.request(client, 'textDocument/inlayHint', params, function(hints)
    server.request(client, 'textDocument/codeLens', params, function(lenses)
      if not vim.api.nvim_buf_is_loaded(buf) then
        return
      elseif vim.api.nvim_buf_get_changedtick(buf) ~= tick then
        M.redraw(client, buf)
      else
        vim.api.nvim_buf_clear_namespace(buf, marks, 0, -1)
        draw_hints(buf, hints or {})
        draw_lenses(buf, lenses or {})
      end
    end)
  end)
end

function M.redraw_all()
  for buf, last in pairs(sent) do
    if vim.api.nvim_buf_is_loaded(buf) then
      M.redraw(last.client, buf)
    end
  end
end

return M
