-- Turns binaries, .cu and .ptx files into editable SASS, and jumps between an instruction and its source.
local buffers = require('warpsmith.buffers')
local server = require('warpsmith.server')

local M = {}

---@class warpsmith.Kernel
---@field id string|integer
---@field name string
---@field label string The name, or just what tells a long one from the others
---@field arch string
---@field bytes integer
---@field registers integer

---@param client vim.lsp.Client
---@param path string
---@param params {id?: string|integer, arch?: string}
---@param split boolean
local function extract(client, path, params, split)
  local request = vim.tbl_extend('error', params, { uri = vim.uri_from_fname(path) })
  server.request(client, 'warpsmith/extract', request, function(result)
    if split then
      vim.cmd('rightbelow vsplit')
    end
    buffers.open_source(vim.fs.dirname(path), result.name, result.text)
  end)
end

--- Fills `buf` with the kernels of a binary, one a line; Enter opens one.
---@param buf integer
---@param path string
function M.list_kernels(buf, path)
  local function show(text)
    buffers.fill_view(buf, buffers.lines_of(text))
  end
  show('Reading kernels...')
  local started, client = pcall(server.for_path, path)
  if not started then
    return show(client)
  end
  ---@param kernels warpsmith.Kernel[]
  server.request(client, 'warpsmith/kernels', { uri = vim.uri_from_fname(path) }, function(kernels)
    if not vim.api.nvim_buf_is_loaded(buf) then
      return
    end
    local lines = { #kernels > 0 and 'Enter opens a kernel as source.' or 'This holds no compiled GPU kernel.', '' }
    local header = #lines
    for _, kernel in ipairs(kernels) do
      local name = kernel.label == kernel.name and kernel.name or kernel.label .. '    ' .. kernel.name
      name = name:gsub('%c', '?')
      lines[#lines + 1] = ('%-8s %3d registers %7d bytes  %s'):format(kernel.arch, kernel.registers, kernel.bytes, name)
    end
    buffers.fill_view(buf, lines)
    for _, window in ipairs(vim.fn.win_findbuf(buf)) do
      vim.api.nvim_win_set_cursor(window, { math.min(header + 1, #lines), 0 })
    end
    vim.keymap.set('n', '<CR>', function()
      local kernel = kernels[vim.fn.line('.') - header]
      if kernel then
        extract(server.for_path(path), path, { id = kernel.id }, false)
      end
    end, { buffer = buf, desc = 'Open this kernel as source' })
  end, show)
end

---@param path string
---@param arch string?
function M.open(path, arch)
  if path:match('%.cu$') or path:match('%.ptx$') then
    local client = server.for_path(path)
    if vim.fn.getbufvar(vim.fn.bufexists(path) == 1 and vim.fn.bufadd(path) or -1, '&modified') == 1 then
      error('save the file first: the compiler reads it from the disk', 0)
    elseif server.ask_for_trust(client) then
      extract(client, path, { arch = arch }, true)
    end
  else
    local buf = vim.api.nvim_create_buf(false, true)
    vim.api.nvim_set_current_buf(buf)
    M.list_kernels(buf, path)
  end
end

--- From an instruction to its source line, or from a source line to its instructions.
function M.jump()
  local in_sass = vim.bo.filetype == 'nvsass'
  local client = in_sass and server.for_source() or server.for_path(vim.api.nvim_buf_get_name(0))
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  server.request(client, in_sass and 'warpsmith/sourceLine' or 'warpsmith/instructionLines', params, function(result)
    local locations = in_sass and { result } or result
    if #locations == 0 then
      return server.complain(
        in_sass and 'this line has no source line; compile with -lineinfo to record them'
          or 'no open SASS has an instruction from this line; :Warpsmith open shows it'
      )
    end
    vim.lsp.util.show_document(locations[1], client.offset_encoding, { reuse_win = true, focus = true })
    if #locations > 1 then
      local items = vim.lsp.util.locations_to_items(locations, client.offset_encoding)
      vim.fn.setloclist(0, {}, ' ', { title = 'Instructions of the source line', items = items })
    end
  end)
end

return M
