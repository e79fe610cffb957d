;;; emacs.el --- The manual's setup, in a real Emacs with Eglot  -*- lexical-binding: t -*-

(require 'eglot)
(require 'ert)

(defconst warpsmith-workspace (expand-file-name "workspace" (file-name-directory load-file-name)))

(defun warpsmith-wait (condition)
  (with-timeout ((string-to-number (or (getenv "PATIENCE") "90")) (ert-fail "waited in vain"))
    (while (not (funcall condition))
      (accept-process-output nil 0.1))))

(defun warpsmith-choose (title)
  "Run the code action at point whose title starts with TITLE."
  (let ((action (seq-find (lambda (own) (string-prefix-p title (plist-get own :title)))
                          (eglot-code-actions (point) (point)))))
    (should action)
    (eglot-execute (eglot-current-server) action)))

(ert-deftest a-semicolon-starts-no-comment ()
  (with-temp-buffer
    (nvsass-mode)
    (dolist (key (string-to-list "EXIT; .loc"))
      (let ((last-command-event key))
        (call-interactively (key-binding (vector key)))))
    (should (equal (buffer-string) "EXIT; .loc"))
    (dolist (step '(("" nil) (" /* a" t) (" */ b" nil) (" // c" t) ("\nNOP" nil)))
      (insert (car step))
      (should (eq (and (nth 4 (syntax-ppss)) t) (cadr step))))))

(ert-deftest a-hazard-is-shown-and-mended-and-the-kernel-assembled ()
  (let ((folder (make-temp-file "warpsmith" t)))
    (unwind-protect
        (with-current-buffer (progn (copy-directory warpsmith-workspace folder nil t t)
                                    (find-file (expand-file-name "conflict.sass" folder)))
          (run-hooks 'post-command-hook)
          (warpsmith-wait #'eglot-current-server)
          (re-search-forward "^0c")
          (replace-match "04")
          (search-forward "FMU")
          (eglot--signal-textDocument/didChange)
          (flymake-start)
          (warpsmith-wait (lambda ()
                            (seq-some (lambda (found) (string-search "missing-wait" (flymake-diagnostic-text found)))
                                      (flymake-diagnostics))))
          (let (hover)
            (eglot-hover-eldoc-function (lambda (text &rest _) (setq hover text)))
            (warpsmith-wait (lambda () hover))
            (should (string-prefix-p "FMUL" hover)))
          (warpsmith-choose "Wait for barrier")
          (should (string-search "\n0c:" (buffer-string)))
          (warpsmith-choose "Assemble")
          (warpsmith-wait (lambda () (file-exists-p (expand-file-name "conflict.cubin" folder)))))
      (delete-directory folder t))))
