-- Show Assembly: a view of an OpenCL or HIP file's AMD GPU assembly, which is compiled again on each save.
local buffers = require('warpsmith.buffers')
local build = require('warpsmith.build')
local server = require('warpsmith.server')

local M = {}

---@param path string
---@return boolean
function M.is_compiler_input(path)
  return path:match('%.cl$') ~= nil or path:match('%.hip$') ~= nil
end

---@param client vim.lsp.Client
---@param path string
---@param argument table<string, any>
---@return integer view
local function make_view(client, path, argument)
  local view = vim.fn.bufadd('warpsmith-amdgpu://' .. path .. '.s')
  vim.bo[view].buftype, vim.bo[view].swapfile, vim.bo[view].bufhidden = 'nofile', false, 'wipe'
  vim.fn.bufload(view)
  vim.b[view].warpsmith_source = path
  vim.api.nvim_create_autocmd('BufWritePost', {
    group = vim.api.nvim_create_augroup('warpsmith.assembly.' .. view, {}),
    callback = function(event)
      if not vim.api.nvim_buf_is_loaded(view) then
        return true
      elseif event.match == path then
        build.send(client, 'compile', argument, function(_, result)
          buffers.fill_view(view, buffers.lines_of(result.text))
        end)
      end
    end,
  })
  return view
end

---@param path string
---@param arch string?
function M.show(path, arch)
  if vim.fn.bufloaded(path) == 1 and vim.bo[vim.fn.bufadd(path)].modified then
    error('save the file first: the compiler reads it from the disk', 0)
  end
  local client = server.for_path(path)
  local argument = { uri = vim.uri_from_fname(path), arch = arch, language = 'amdgpu' }
  build.send(client, 'compile', argument, function(_, result)
    local view = make_view(client, path, argument)
    buffers.fill_view(view, buffers.lines_of(result.text))
    vim.bo[view].filetype = 'amdgpu'
    vim.lsp.buf_attach_client(view, client.id)
    if vim.fn.win_gotoid(vim.fn.bufwinid(view)) == 0 then
      vim.api.nvim_open_win(view, true, { split = 'right' })
    end
  end)
end

return M
