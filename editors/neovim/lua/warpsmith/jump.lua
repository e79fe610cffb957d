-- From an instruction to its source line, or from a source line to its instructions.
local annotations = require('warpsmith.annotations')
local compiled = require('warpsmith.compiled')
local server = require('warpsmith.server')

local M = {}

--- Goes to the first, and lists them all.
---@param client vim.lsp.Client
---@param locations lsp.Location[]
---@param title string
local function go(client, locations, title)
  -- A view's window must keep the view, or that would be wiped.
  if vim.b.warpsmith_source and vim.fn.bufwinid(vim.uri_to_bufnr(locations[1].uri)) == -1 then
    vim.cmd(vim.fn.winnr('$') > 1 and 'wincmd p' or 'leftabove vsplit')
  end
  vim.lsp.util.show_document(locations[1], client.offset_encoding, { reuse_win = true, focus = true })
  if #locations > 1 then
    local items = vim.lsp.util.locations_to_items(locations, client.offset_encoding)
    vim.fn.setloclist(0, {}, ' ', { title = title, items = items })
  end
end

local function to_source()
  local client = server.for_source()
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  server.request(client, 'warpsmith/sourceLine', params, function(found)
    if not found then
      return server.complain('this line has no source line; compile with -lineinfo to record them')
    end
    go(client, { found, unpack(found.others) }, 'Source lines of the instruction')
  end)
end

local function to_instructions()
  local buf = vim.api.nvim_get_current_buf()
  local path, follower = compiled.source_of(buf)
  local params = vim.lsp.util.make_position_params(0, 'utf-8')
  ---@param client vim.lsp.Client
  ---@param otherwise fun()
  local function ask(client, otherwise)
    server.request(client, 'warpsmith/instructionLines', params, function(locations)
      if #locations == 0 then
        return otherwise()
      end
      go(client, locations, 'Instructions of the source line')
    end)
  end
  local function ask_view()
    if not path then
      return server.complain('no open SASS has an instruction from this line; :Warpsmith open shows that of a .cu file')
    end
    compiled.ensure_compiled(path, function(client)
      compiled.show_view(path, false)
      annotations.send_text(client, buf)
      ask(client, function()
        server.complain('no instruction comes from this line')
      end)
    end)
  end
  if follower then
    ask_view()
  else
    -- A kernel that was opened from a binary needs no compiler.
    ask(server.for_path(vim.api.nvim_buf_get_name(buf)), ask_view)
  end
end

function M.jump()
  if vim.bo.filetype == 'nvsass' then
    to_source()
  else
    to_instructions()
  end
end

return M
