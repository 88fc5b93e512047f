//! Recursion. A call of a function that is still being compiled uses a guess at its result: at first, that
//! it never returns. The function is compiled again until it gives the type that was guessed.

use std::rc::Rc;

use treadle_ir::{Function, Op, Scalar};

use super::{Flow, Lowering, recursion, typing};
use crate::compiler::{Callable, Instance, Request};
use crate::value::{Outline, Ty};

const GUESSES: usize = 8;

impl Lowering<'_, '_> {
    /// Compiles a function that may call itself.
    pub(super) fn settle(&mut self, function: &Rc<Callable>, request: &Request) -> Flow<Instance> {
        for _ in 0..GUESSES {
            let mut lowering = Lowering::new(self.compiler, function.clone(), request.options);
            let was_guessed = lowering.compiler.guesses.contains_key(request);
            lowering.gives_every_part = was_guessed;
            let lowered = lowering.callee(&request.arguments);
            let Some(guess) = self.compiler.guesses.remove(request) else { return lowered };
            if let (Ok(instance), Some(reserved)) = (&lowered, guess.code)
                && let Some(code) = instance.code.filter(|_| was_guessed && instance.result == guess.result)
            {
                let functions = &mut self.compiler.module.functions;
                functions[reserved] = std::mem::replace(&mut functions[code], Function::new("unused"));
                return Ok(Instance { code: guess.code, ..lowered? });
            }
            // What was compiled since may rely on the guess.
            self.compiler.instances.retain(|_, known| known.as_ref().is_none_or(|it| it.code < guess.code));
            self.guess(request, lowered?.result.map(|result| result.ty));
        }
        self.compiler.guesses.remove(request);
        Err(typing(format!(
            "the type that `{}` returns changes with each recursion",
            function.definition.name
        )))
    }

    /// What stands for `request` in a call from inside itself.
    pub(super) fn recursive_instance(
        &mut self,
        function: &Callable,
        request: &Request,
    ) -> Flow<Rc<Instance>> {
        if !self.has_heap() {
            return Err(recursion(&function.definition.name));
        }
        let has_stack = self.ir.emit(Op::HasStack, &[], &[Scalar::Bool])[0];
        self.check(has_stack, "RecursionError", "maximum recursion depth exceeded");
        Ok(self.compiler.guesses.get(request).cloned().unwrap_or_else(|| self.guess(request, None)))
    }

    /// Reserves a function with this result, which takes the code if the guess is right.
    fn guess(&mut self, request: &Request, result: Option<Ty>) -> Rc<Instance> {
        let mut code = Function::new("unused");
        for outline in &request.arguments {
            for (scalar, _) in outline.ty.scalars().iter().zip(&outline.constants).filter(|it| it.1.is_none())
            {
                code.add_param(code.body, *scalar);
            }
        }
        if request.options.stream.is_some() {
            code.add_param(code.body, Scalar::Ptr);
        }
        code.results = result.iter().flat_map(Ty::scalars).map(Into::into).collect();
        let result = result.map(|ty| Outline { constants: vec![None; ty.width()].into(), ty });
        let code = Some(self.compiler.module.functions.push(code));
        let guess = Rc::new(Instance { code, result, control_depth: 0 });
        self.compiler.guesses.insert(request.clone(), guess.clone());
        guess
    }
}
