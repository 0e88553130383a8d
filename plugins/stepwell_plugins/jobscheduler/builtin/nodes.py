from stepwell.errors import ScriptError
from stepwell_plugins.jobscheduler.builtin.parameters import expand, visible_parameters
from stepwell_plugins.jobscheduler.running.code import Code


class Nothing(Code):
    """JobChainStart and JobChainEnd."""


class NodeParameters(Code):
    """Lends the order the parameters that `CHAIN.config.xml` has for its node."""

    def spooler_process_before(self) -> None:
        order, node = self.session.order, self.session.node
        if order and node:
            order.params._update(node.chain_parameters)
            order._displaced = {name: order.params.value(name) for name in node.parameters}
            order.params._update(node.parameters)
            visible = visible_parameters(self.session)
            secrets = self.environment.setup.secrets.keys()
            visible._update(dict.fromkeys(secrets))  # an order's parameters are stored
            try:
                order.params._update({name: expand(value, visible) for name, value in order.params._as_dict().items()})
            except ValueError as error:
                raise ScriptError(f"{node.chain}.config.xml: {error}") from None
